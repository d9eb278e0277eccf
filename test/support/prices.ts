export const NOW = Date.parse("2027-01-02");

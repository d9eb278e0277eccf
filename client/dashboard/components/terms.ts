// Explanations of the terms that appear in more than one view.

export const COST_EXPLANATION = "Cost is in input tokens: each token, times its price over the input price.";

export const ROUTE_EXPLANATION = "An append continues a session; a handoff starts a fresh one from a note.";

import { claimProcessId } from "./process-claim.ts";
import { openStore } from "./store.ts";
import { RETRY_EXIT_CODE } from "./verify.ts";

// The child process of `verifyStore`. It prints the record count, or the error message and exits with 1.

async function printRecordCount(storeDirectory: string): Promise<void> {
  if (!claimProcessId(storeDirectory)) process.exit(RETRY_EXIT_CODE);
  await using store = openStore(storeDirectory);
  console.log(store.environment.verifyRecords());
}

printRecordCount(process.argv[2] ?? "").catch((error) => {
  console.log(error.message);
  process.exitCode = 1;
});

import { onTestFinished } from "vitest";
import { openSqliteStore } from "../../engine/adapters/sqlite/store.ts";
import { scratchFolder } from "../support/project.ts";
import { memoryStoreContract } from "./store-contract.ts";

memoryStoreContract(async () => {
  const store = await openSqliteStore(scratchFolder());
  onTestFinished(() => store.close());
  return store;
});

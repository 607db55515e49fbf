// A thread that copies the files that it is sent, and answers with their stamps.
import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../../../base/errors.ts";
import { Copier } from "./copier.ts";

const copier = new Copier(workerData);

parentPort?.on("message", async (files: string[]) => {
  parentPort?.postMessage(await copier.copy(files).catch(messageOf));
});

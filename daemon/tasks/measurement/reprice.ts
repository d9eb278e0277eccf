import type { TaskRecord } from "../../model/task-record.ts";
import type { TaskContext } from "../context.ts";
import { remeasureAndRunInTransaction } from "../transaction.ts";
import { remeasureAndSaveTask } from "./remeasure.ts";
/** Measures again the tasks that used a model which had no price, and now has one. It runs once for each `priceVersion`. */
export function repriceTasks(context: TaskContext, priceVersion: string): void {
  const { store, getPrice, now } = context;
  if (store.metadata.get("priceVersion") === priceVersion || store.tasks.getNextNumber() === 1) return;
  remeasureAndRunInTransaction(context, (writeContext) => {
    const hasNewPrice = ({ measured }: TaskRecord) =>
      measured?.unpriced?.models.some((model) => getPrice(model, now)) ?? false;
    for (const task of Iterator.from(store.tasks.listNewest()).filter(hasNewPrice).toArray())
      remeasureAndSaveTask(writeContext, task);
    writeContext.store.metadata.put("priceVersion", priceVersion);
  });
}

/** What is known of a working directory. It is kept, since a worktree is often deleted. */
export interface Checkout {
  /** The main checkout of its repository, as git showed it. */
  root?: string;
  /** `owner/repository`. */
  repository?: string;
}

/** Labels past requests that no task has labelled. Each field that is set must match. */
export interface LabelRuleRecord {
  label: string;
  session?: string;
  branch?: string;
  project?: string;
  since?: number;
  until?: number;
}

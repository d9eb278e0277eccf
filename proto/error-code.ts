/** The `code` of a system or library error, such as `ENOENT`. */
export const getErrorCode = (error: unknown): unknown =>
  Error.isError(error) && "code" in error ? error.code : undefined;

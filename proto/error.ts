const HTTP_STATUSES = {
  invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  too_large: 413,
  internal: 500,
  storage: 507,
  // The client raises these two itself.
  unreachable: 503,
  timeout: 504,
} as const;

export type ErrorCode = keyof typeof HTTP_STATUSES;

export const isErrorCode = (code: unknown): code is ErrorCode =>
  typeof code === "string" && Object.hasOwn(HTTP_STATUSES, code);

/** Every failure that reckon can explain. On the wire it is `{ code, message }`. */
export class ReckonError extends Error {
  override readonly name = "ReckonError";
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }

  get status(): number {
    return HTTP_STATUSES[this.code];
  }
}

export const isAccessError = (error: unknown): boolean =>
  error instanceof Error && "code" in error && (error.code === "EPERM" || error.code === "EACCES");

export const describeDeniedSocket = (path: string): string =>
  `connecting to ${path} is not permitted, so a daemon may be running; allow the socket in the sandbox, or run this outside it`;

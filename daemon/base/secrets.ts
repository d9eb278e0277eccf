import { createRequire } from "node:module";
import { LruCache } from "./lru-cache.ts";

const SECRET_FILES = [
  ...["*.env", "*.env.*", ".dev.vars*", "*.tfvars", "*.tfvars.json", "*.tfstate*", "kubeconfig*", "*.kubeconfig"],
  ...["*.{pem,key,crt,cer,csr,der,p8,p12,pfx,pkcs12,ppk,jks,keystore,keytab,kdbx,gpg,pgp,asc,age,ovpn,token}{,.*}"],
  ...["id_{rsa,dsa,ecdsa,ed25519}*", "*_{rsa,dsa,ecdsa,ed25519}{,.pub}", "*.keychain{,-db}", "*private{-,_,}key*"],
  ...["*credential*", "*secret*", "service{-,_,}account*.json", "auth.json", "token", "token.{json,txt}"],
  ...["*.npmrc", ".yarnrc*", ".pypirc", "{.,_}netrc", ".pgpass", ".my.cnf", ".htpasswd", ".s3cfg", ".vault-token"],
  ...[".claude.json", ".dockercfg", "shadow", "passwords.*", "api{-,_,}key{,s}{,.txt,.json}"],
];

/** These also match every path below them. */
const SECRET_DIRECTORIES = [
  ...[".env*", ".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", ".password-store", "Keychains"],
  ...["{.,}secrets", "{.,}credentials", ".config/gcloud", ".config/gh"],
];

export type SecretPredicate = (path: string) => boolean;

/** A user's patterns, which can be sent to a worker process, and their predicate. */
export interface SecretMatcher {
  patterns: string[];
  isSecret: SecretPredicate;
}

/** The patterns are compiled on first use: most commands never need them. */
export function createSecretMatcher(patterns: string[]): SecretMatcher {
  let predicate: SecretPredicate | undefined;
  return {
    patterns,
    isSecret(path) {
      predicate ??= compileSecretPatterns(patterns);
      return predicate(path);
    },
  };
}

/** Matches absolute paths that must not be stored. A user's pattern matches a file or a directory, at any depth. */
export function compileSecretPatterns(patterns: readonly string[]): SecretPredicate {
  const picomatch: typeof import("picomatch") = createRequire(import.meta.url)("picomatch");
  const options = { dot: true, nocase: true, nonegate: true };
  const directoryGlobs = [
    ...SECRET_DIRECTORIES,
    ...patterns
      .map((pattern) => pattern.replace(/^(~|\.)?\/|\/+$/g, "").normalize())
      // Brackets and braces may be glob syntax or part of a name, as in `Payroll (2026)`, so both readings match.
      .flatMap((glob) => [glob, glob.replace(/[()[\]{}|+@!^$]/g, "\\$&")]),
  ].filter(Boolean);
  const compileGlobs = (globs: string[]) =>
    new RegExp(globs.map((glob) => picomatch.makeRe(glob, options).source).join("|"), "i");
  const file = compileGlobs(SECRET_FILES);
  const segment = compileGlobs(directoryGlobs.filter((glob) => !glob.includes("/")));
  const nested = compileGlobs(directoryGlobs.filter((glob) => glob.includes("/")).map((glob) => `**/${glob}{,/**}`));

  // Agents name the same few files over and over.
  const cache = new LruCache<string, boolean>(10_000);
  return (path) => {
    let isSecret = cache.get(path);
    if (isSecret === undefined) {
      const names = path.normalize().split("/").filter(Boolean);
      isSecret =
        file.test(names.at(-1) ?? "") || names.some((name) => segment.test(name)) || nested.test(names.join("/"));
      cache.set(path, isSecret);
    }
    return isSecret;
  };
}

/** Removes secret paths in place, and returns whether there were any. The call keeps its kind. */
export function removeSecretPaths(
  effect: Record<"reads" | "searches" | "writes", string[]>,
  isSecret: SecretPredicate,
): boolean {
  let found = false;
  for (const key of ["reads", "searches", "writes"] as const) {
    if (!effect[key].some(isSecret)) continue;
    effect[key] = effect[key].filter((path) => !isSecret(path));
    found = true;
  }
  return found;
}

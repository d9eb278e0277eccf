// Stands for LMDB in the bundles. Its CommonJS build loads 8 ms sooner than its ES module, but makes a URL of its own
// path without escaping it, and then cannot find its binary.
// @ts-expect-error: the build writes lmdb.mjs.
module.exports = /[%#?\\\p{Cc}]/u.test(require.resolve("lmdb")) ? require("./lmdb.mjs") : require("lmdb");

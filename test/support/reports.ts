import { PROJECT } from "./agents.ts";

export const getReport = async (app, name, query) => {
  await app.sweep();
  return app.api.report(name, query);
};

/** One turn of tool calls whose cache figures are true. Each call is [tool, input, result characters, tokens added]. */
export function runInspections(session, calls, start = 20_000) {
  let [cached, prompt] = [0, start];
  session.prompt();
  for (const [name, input, chars, tokens] of calls) {
    session.tool(name, input, { read: cached, write: prompt - cached, output: 100, result: "x".repeat(chars) });
    [cached, prompt] = [prompt, prompt + 100 + tokens];
  }
  return session.reply({ read: cached, write: prompt - cached });
}

export const addRead = (file, chars = 400, tokens = chars / 2.5) => [
  "Read",
  { file_path: `${PROJECT}/${file}` },
  chars,
  tokens,
];

export const edit = ["Edit", { file_path: `${PROJECT}/a.ts` }, 0, 0];

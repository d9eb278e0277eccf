import { program } from "../../client/cli/program.ts";
import { endpointPaths } from "../../proto/endpoint-paths.ts";
import { endpoints } from "../../proto/endpoints.ts";
import { RouteRequest } from "../../proto/route.ts";
import { defaultSettings, Settings } from "../../proto/settings.ts";

const formatCode = (text) => `\`${text}\``;
const formatTable = (headings, rows) =>
  [headings, headings.map(() => "---"), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n");

const FILTER_OPTIONS = Object.keys(endpoints.overview.input.properties).map((name) => `--${name}`);

/** Option lists that several commands share, with the text that replaces each. */
const OPTION_GROUPS = [
  { options: FILTER_OPTIONS, text: "the [filters](reports.md#filters)" },
  { options: listOptions(findCommand("run")), text: "the options of `run`", ownerName: "run" },
];

function findCommand(name) {
  return program.commands.find((command) => command.name() === name);
}

function listOptions(command) {
  return command.options.map(({ long }) => long).filter((long) => long !== "--json");
}

function describeField({ description, anyOf }) {
  const choices = anyOf?.map((item) => formatCode(item.const)).join(", ");
  return [choices && `One of ${choices}`, description].filter(Boolean).join(". ");
}

function describeOptions(command) {
  const options = listOptions(command);
  const group = OPTION_GROUPS.find(
    (group) => group.ownerName !== command.name() && group.options.every((long) => options.includes(long)),
  );
  const ownOptions = options.filter((long) => !group?.options.includes(long)).map(formatCode);
  return [...(group ? [group.text] : []), ...ownOptions].join(", ");
}

/** Returns one table row for each command below `parent`, subcommands included. */
function describeCommands(parent, prefix = "") {
  return parent
    .createHelp()
    .visibleCommands(parent)
    .filter((command) => command.name() !== "help")
    .flatMap((command) => {
      const name = `${prefix}${command.name()}`;
      const usage = `${name} ${command.usage().replace(/\[options\] ?|\[command\]/g, "")}`.trim();
      const description = command.description().replace(/^./, (first) => first.toUpperCase());
      return [[formatCode(usage), description, describeOptions(command)], ...describeCommands(command, `${name} `)];
    });
}

/** The parts of the manual that are made from the schemas and the commands themselves. */
export const references = {
  endpoints: formatTable(
    ["Endpoint", "Name", "Purpose"],
    Object.entries(endpointPaths).map(([name, call]) => [
      formatCode(call.join(" ")),
      formatCode(name),
      endpoints[name].summary,
    ]),
  ),
  route: formatTable(
    ["Field", "Meaning"],
    Object.entries(RouteRequest.properties).map(([name, schema]) => [formatCode(name), describeField(schema)]),
  ),
  settings: formatTable(
    ["Setting", "Default", "Meaning"],
    Object.entries(Settings.properties).map(([name, schema]) => [
      formatCode(name),
      formatCode(JSON.stringify(defaultSettings[name])),
      describeField(schema),
    ]),
  ),
  commands: formatTable(["Command", "Purpose", "Options"], describeCommands(program)),
};

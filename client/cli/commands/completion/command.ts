import type { Command } from "commander";
import { Argument } from "commander";
import { GROUPINGS } from "../../../../proto/constants.ts";

/** Each script asks reckon for the candidates, so it never goes out of date. */
const SCRIPTS: Record<string, string> = {
  bash: `_reckon() { COMPREPLY=($(reckon complete-words -- "\${COMP_WORDS[@]:1:COMP_CWORD}")); }\ncomplete -o default -F _reckon reckon`,
  zsh: `_reckon() { compadd -- \${(f)"$(reckon complete-words -- "\${(@)words[2,CURRENT]}")"} || _files }\ncompdef _reckon reckon`,
  fish: `complete -c reckon -f -a '(reckon complete-words -- (commandline -opc)[2..] (commandline -ct | string collect --allow-empty))'`,
};

export function addCompletionCommands(program: Command): void {
  program
    .command("completion")
    .description("print a script that completes reckon's commands in your shell")
    .addArgument(new Argument("<shell>").choices(Object.keys(SCRIPTS)))
    .addHelpText(
      "after",
      '\nAdd to your shell\'s start-up file:\n  eval "$(reckon completion bash)"      # or zsh\n  reckon completion fish | source',
    )
    .action((shell: string) => console.log(SCRIPTS[shell]));

  program.command("complete-words [words...]", { hidden: true }).action((words: string[]) => {
    const [current = "", previous] = words.toReversed();
    const command = words
      .slice(0, -1)
      .reduce((parent, word) => parent.commands.find((child) => child.name() === word) ?? parent, program);
    for (const candidate of listCompletions(command, current, previous))
      if (candidate.startsWith(current)) console.log(candidate);
  });
}

function listCompletions(command: Command, current: string, previous: string | undefined): readonly string[] {
  const option = command.options.find(({ long, required }) => required && long === previous);
  if (option) return option.argChoices ?? (option.long === "--by" ? GROUPINGS : []);
  const help = command.createHelp();
  if (current.startsWith("-")) return help.visibleOptions(command).flatMap(({ long }) => long ?? []);
  return [
    ...help.visibleCommands(command).map((child) => child.name()),
    ...(command.registeredArguments[0]?.argChoices ?? []),
  ];
}

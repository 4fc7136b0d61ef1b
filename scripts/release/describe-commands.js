// Prints the definitions of the `postern` command as JSON, in place of running it.

import { pathToFileURL } from 'node:url';
import { Command } from 'commander';
import { posternCommand } from '../lib/paths.js';

/**
 * @param {Command} command
 * @param {string[]} words
 * @returns {import('./commands.js').Described[]}
 */
function describe(command, words) {
  const help = command.createHelp();
  const below = command.commands.filter((it) => help.visibleCommands(command).includes(it));
  // A default command that is hidden, as in `postern relay`, lends its options to its parent.
  const hidden = command.commands.filter((it) => !below.includes(it));
  const options = [command, ...hidden].flatMap((it) => help.visibleOptions(it));
  const described = {
    words,
    usage: command.usage(),
    description: command.description(),
    commands: below.map((it) => ({ name: it.name(), description: it.description() })),
    arguments: command.registeredArguments.map((it) => ({
      name: it.name(),
      description: help.argumentDescription(it),
      choices: it.argChoices ?? [],
    })),
    options: [...new Map(options.map((it) => [it.flags, it])).values()].map((it) => ({
      short: it.short,
      long: it.long,
      value: it.flags.match(/[<[](.+)[>\]]/)?.[1],
      choices: it.argChoices ?? [],
      description: help.optionDescription(it),
      group: it.helpGroupHeading,
    })),
  };
  return [described, ...below.flatMap((it) => describe(it, [...words, it.name()]))];
}

Command.prototype.parseAsync = async function () {
  console.log(JSON.stringify(describe(this, [this.name()])));
  return this;
};
await import(pathToFileURL(posternCommand).href);

"""Completion scripts. Each finds the subcommand among the words typed, and offers what it takes."""

import re
from shlex import quote

from commands import Command, Parameter

BASH = """\
_picket() {
  local current=$2 previous=$3 command=picket word words= files=
  if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case "$command $word" in
      %s) command+=" $word" ;;
      *' --') command= ;;
    esac
  done
  case "$command:$previous" in
%s
    *) files=yes ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
  if [[ $files ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$current")
  fi
}
complete -F _picket picket
"""

ZSH = """\
#compdef picket
local command=picket
while ((CURRENT > 2)); do
  case "$command $words[2]" in
    %s) command+=" $words[2]"; shift words; ((CURRENT--)) ;;
    *) break ;;
  esac
done
case $command in
%s
esac
"""

FISH = """\
function __picket_at
    set -l path picket
    for word in (commandline -opc)[2..-1]
        if contains -- "$path $word" %s
            set path "$path $word"
        end
    end
    test "$path" = "$argv"
end
complete -c picket -f
%s
"""


def paths_below(top: Command) -> list[str]:
    return [quote(command.path) for command in top.family()[1:]]


def bash(top: Command) -> str:
    def case(pattern: str, words: list[str], takes_file: bool) -> str:
        files = " files=yes" if takes_file else ""
        return f"    {pattern}) words={quote(' '.join(words))}{files} ;;"

    cases = []
    for command in top.family():
        for option in command.options:
            if option.value:
                pattern = quote(f"{command.path}:{option.names[-1]}")
                cases.append(case(pattern, option.choices, option.takes_file))
        words = [child.words[-1] for child in command.children]
        words += [option.names[-1] for option in command.options]
        cases.append(case(quote(command.path + ":") + "*", words, command.takes_file))
    return BASH % (" | ".join(paths_below(top)), "\n".join(cases))


def zsh(top: Command) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[][:\\]", r"\\\g<0>", text)

    def specification(option: Parameter) -> str:
        if not option.value:
            return f"{option.names[-1]}[{escape(option.text)}]"
        choices = f"({' '.join(option.choices)})" if option.choices else " "
        action = "_files" if option.takes_file else choices
        return f"{option.names[-1]}=[{escape(option.text)}]:{escape(option.value)}:{action}"

    cases = []
    for command in top.family():
        specifications = [specification(option) for option in command.options]
        if command.children:
            names = [quote(f"{each.words[-1]}:{each.summary}") for each in command.children]
            specifications.append(f"1:subcommand:(({' '.join(names)}))")
        else:
            specifications.append("*:argument:" + ("_files" if command.takes_file else "()"))
        arguments = " \\\n    ".join(map(quote, specifications))
        cases.append(f"  {quote(command.path)}) _arguments -S \\\n    {arguments} ;;")
    return ZSH % (" | ".join(paths_below(top)), "\n".join(cases))


def fish(top: Command) -> str:
    lines = []
    for command in top.family():
        start = f"complete -c picket -n {quote('__picket_at ' + command.path)}"
        lines += [f"{start} -a {c.words[-1]} -d {quote(c.summary)}" for c in command.children]
        for option in command.options:
            value = " -r -F" if option.takes_file else " -x" if option.value else ""
            if option.choices:
                value += f" -a {quote(' '.join(option.choices))}"
            lines.append(f"{start} -l {option.names[-1][2:]}{value} -d {quote(option.text)}")
        if command.takes_file:
            lines.append(f"{start} -F")
    return FISH % (" ".join(paths_below(top)), "\n".join(lines))

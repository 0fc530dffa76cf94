"""The man page."""

import pathlib
import string

from commands import Command, Parameter


def escape(text: str) -> str:
    for plain, roff in ("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ('"', r"\(dq"):
        text = text.replace(plain, roff)
    return r"\&" + text if text.startswith(".") else text


def describe_parameter(parameter: Parameter) -> list[str]:
    head = rf"\fB{escape(', '.join(parameter.names))}\fR"
    if parameter.value:
        head += rf" \fI{escape(parameter.value)}\fR"
    if parameter.is_required:
        head += " (required)"
    if parameter.variable:
        head += f" (or ${parameter.variable})"
    return [".TP", head, escape(parameter.text)]


def describe(command: Command) -> list[str]:
    lines = [f'.SS "{escape(command.usage)}"', escape(command.summary.rstrip(".") + ".")]
    for parameter in command.positionals + command.options:
        if "--help" not in parameter.names:
            lines += describe_parameter(parameter)
    for example in command.examples:
        lines += [".PP", ".EX", "$ " + escape(example), ".EE"]
    return lines


def page(top: Command, version: str) -> str:
    template = pathlib.Path(__file__).with_name("picket.1.in").read_text()
    leaves = [command for command in top.family() if not command.children]
    return string.Template(template).substitute(
        version=version,
        options="\n".join(line for each in top.options for line in describe_parameter(each)),
        commands="\n".join(line for each in leaves for line in describe(each)),
    )

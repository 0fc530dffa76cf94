"""The tree of picket's commands, read from its --help."""

import dataclasses
import re
import subprocess

TEXT_COLUMN = 30
HEAD = re.compile(r"(\S+)(?: (?!REQUIRED)([^ (]+))?( REQUIRED)?(?: \(Env:(\w+)\))?")


@dataclasses.dataclass
class Parameter:
    """An option or a positional. `value` is a placeholder like FILE, and empty for a switch."""

    names: list[str]
    value: str
    variable: str
    is_required: bool
    text: str

    @property
    def choices(self) -> list[str]:
        return [word for word in self.value.split("|") if word.islower()]

    @property
    def takes_file(self) -> bool:
        return bool({"FILE", "PATH"} & set(self.value.split("|")))


@dataclasses.dataclass
class Command:
    words: list[str]
    summary: str
    usage: str
    positionals: list[Parameter]
    options: list[Parameter]
    examples: list[str]
    children: list["Command"]

    @property
    def path(self) -> str:
        return " ".join(["picket", *self.words])

    @property
    def takes_file(self) -> bool:
        return any(each.names[0] in ("FILE", "COMMAND") for each in self.positionals)

    def family(self) -> list["Command"]:
        return [self] + [each for child in self.children for each in child.family()]


def section(text: str, title: str) -> str:
    found = re.search(rf"^{title}:\n((?: .*\n)+)", text, re.MULTILINE)
    return found[1] if found else ""


def parameters(table: str) -> list[Parameter]:
    """A row is a head and its text, which is on the next line if the head is long."""
    found = []
    for row in re.split(r"\n(?=  \S)", table.rstrip()) if table else []:
        head, text = row.split("\n", 1) if "\n" in row else (row[:TEXT_COLUMN], row[TEXT_COLUMN:])
        parts = HEAD.fullmatch(head.strip())
        if not parts or not text:
            raise ValueError(f"cannot read this line of --help: {row}")
        names, value, required, variable = parts.groups("")
        found.append(Parameter(names.split(","), value, variable, bool(required), text.strip()))
    return found


def read(binary: str, *words: str) -> Command:
    text = subprocess.check_output([binary, *words, "--help"], text=True) + "\n"
    summary, rest = text.split("\nUsage: ", 1)
    return Command(
        words=list(words),
        summary=summary,
        usage=rest.splitlines()[0],
        positionals=parameters(section(text, "Positionals")),
        options=parameters(section(text, "Options")),
        examples=[line.strip() for line in section(text, "Examples?").splitlines()],
        children=[
            read(binary, *words, child.names[0])
            for child in parameters(section(text, "Subcommands"))
        ],
    )

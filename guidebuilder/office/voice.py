"""The office's own files, read and frozen for the archive."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from guidebuilder.errors import GuidebuilderError, collecting, refuse
from guidebuilder.study.publication import DirectorySettings, PublicationSettings

if TYPE_CHECKING:
    from guidebuilder.office.directory import Directory

TEXTS, LOGO, DIRECTORY = "texts.md", "logo.png", "directory.csv"


@dataclass(frozen=True)
class Voice:
    """`texts` has the Markdown for each place, and `logo` a PNG."""

    settings: PublicationSettings = field(default_factory=PublicationSettings)
    texts: Mapping[str, str] = field(default_factory=dict)
    logo: bytes | None = None
    directory: "Directory | None" = None

    @classmethod
    def read(cls, settings: PublicationSettings, load: Callable[[str], bytes], frozen: bool = False) -> Self:
        """`load` gives a file that the settings name. A `frozen` logo keeps its bytes, which the calculator holds."""
        from guidebuilder.office.directory import Directory
        from guidebuilder.office.logo import read_logo
        from guidebuilder.office.texts import read_texts

        if frozen and settings.directory and settings.directory.file != DIRECTORY:
            raise GuidebuilderError(f"An archive's directory is {DIRECTORY}; no other reader sees an untrusted file.")
        problems: list[str] = []
        texts, logo, directory = {}, None, None
        with collecting(problems):
            texts = read_texts({file: load(file) for file in settings.texts or ()})
        with collecting(problems):
            logo = read_logo(settings.logo, load(settings.logo)) if settings.logo else None
            logo = load(settings.logo) if frozen and settings.logo else logo
        with collecting(problems):
            directory = Directory.read(listed, load(listed.file)) if (listed := settings.directory) else None
        refuse(problems)
        return cls(settings, texts, logo, directory)

    def frozen(self) -> tuple[PublicationSettings, dict[str, bytes]]:
        """Settings that name the archive's files in place of the office's, and those files."""
        files = {
            TEXTS: "".join(f"# {place}\n\n{text}\n\n" for place, text in sorted(self.texts.items())).encode("utf-8-sig")
            if self.texts
            else None,
            LOGO: self.logo,
            DIRECTORY: self.directory.to_csv() if self.directory else None,
        }
        names = {
            "texts": (TEXTS,) if self.texts else None,
            "logo": LOGO if self.logo else None,
            "directory": self.directory and DirectorySettings(file=DIRECTORY, columns=self.directory.heads),
        }
        return self.settings.model_copy(update=names), {name: content for name, content in files.items() if content}

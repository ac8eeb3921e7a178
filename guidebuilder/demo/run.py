"""Builds, signs and verifies Musterstadt."""

from importlib.resources import files
from pathlib import Path

from guidebuilder.audit.verdict import Verdict
from guidebuilder.audit.verify import verify
from guidebuilder.demo.generator import survey_files
from guidebuilder.errors import GuidebuilderError
from guidebuilder.files import writing
from guidebuilder.pipeline.build import Build, build
from guidebuilder.progress import Progress
from guidebuilder.seal.folder import require_free
from guidebuilder.seal.keys import SigningKey


def write_inputs(folder: Path) -> Path:
    """The study and its survey. A file that the user has edited is never overwritten."""
    inputs = survey_files() | {
        name: (files("guidebuilder.demo") / name).read_bytes() for name in ("study.toml", "texte.md")
    }
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in inputs.items():
            if (path := folder / name).exists() and path.read_bytes() != content:
                raise GuidebuilderError(f"{path}: differs from the demo's own. Move it away, or use another --out.")
            path.write_bytes(content)
    return folder / "study.toml"


def run_demo(folder: Path, replace: bool, progress: Progress) -> tuple[Build, Verdict, Path]:
    """Also gives the path of the certificate. Its key is never written down."""
    require_free(folder, replace)
    study = write_inputs(folder / "input")
    key = SigningKey.throwaway("Musterstadt (Test)")
    built = build(study, folder, key, replace=replace, progress=progress)
    certificate = study.with_name("test-certificate.pem")
    with writing(certificate):
        certificate.write_bytes(key.certificate_pem)
    return built, verify(built.archive, certificate, progress=progress), certificate

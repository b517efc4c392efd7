"""Hold a wheel or an archive to its target's rules, and derive its tag from its binaries."""

import shutil

from wheelforge._util.files import sha256_of
from wheelforge.engine.step import Job, Phase, Step
from wheelforge.errors import WheelforgeError
from wheelforge.targets.target import Target
from wheelforge.verify.results import Audited
from wheelforge.verify.verification import Verification


class Audit(Verification):
    """Checks that a file loads on its target. The output is the file as it will be delivered."""

    phase = Phase.AUDIT
    kind = "audit"

    subject: Step
    target: Target
    sysroot: Step
    provided: tuple[Step, ...] = ()  # roots with libraries that the board is declared to have
    local: str | None = None  # what the version must end with, after its plus sign
    may_be_pure: bool = False

    def run(self, job: Job) -> Audited:
        # Slow to import.
        from wheelforge.verify.audit.analysis import Analysis, analyse
        from wheelforge.verify.audit.contents import binaries_in
        from wheelforge.verify.audit.retag import retag

        file = job.file(self.subject)
        binaries = binaries_in(file)
        sysroot, provided = job.path(self.sysroot), [job.path(root) for root in self.provided]
        is_wheel = file.suffix == ".whl"
        analysis = analyse(binaries, self.target, sysroot, in_python=is_wheel, provided=provided)
        if file.name.endswith("-none-any.whl") and not binaries and self.may_be_pure:
            analysis = Analysis("any", [])
        if analysis.faults:
            raise WheelforgeError("\n  ".join(["it would not load on the target:", *analysis.faults]))
        if is_wheel:
            result = retag(file, analysis.platform, self.local, job.out)
        else:
            result = job.out / file.name
            shutil.copyfile(file, result)
        needs = {name: list(elf.needed) for name, elf in binaries.items()}
        return Audited(file=result.name, sha256=sha256_of(result), platform=analysis.platform, needs=needs)

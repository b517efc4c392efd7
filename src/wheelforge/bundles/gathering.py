"""Choose, check and build, until every package has a wheel that loads on the board."""

from dataclasses import dataclass, field
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import parse_wheel_filename

from wheelforge._util.printing import indented
from wheelforge._util.wheels import Distribution
from wheelforge.bundles import explaining
from wheelforge.bundles.building import Builder
from wheelforge.bundles.choosing import Chooser
from wheelforge.bundles.offer import Offer
from wheelforge.bundles.ranking import Ranking
from wheelforge.bundles.vetting import Vet, Vetted
from wheelforge.engine.execute import make
from wheelforge.errors import UsageError, WheelforgeError
from wheelforge.pipeline.api import BuildError
from wheelforge.pipeline.deliver import Artifact
from wheelforge.pipeline.record import Record
from wheelforge.targets.requirements.resolver import Unmet, fits


@dataclass(frozen=True)
class Gathered:
    """A package's wheel."""

    offer: Offer
    file: Path
    sha256: str
    distribution: Distribution
    vetted: Vetted
    record: Record | None  # of its build, if wheelforge made it


@dataclass
class Gatherer:
    chooser: Chooser
    builder: Builder
    vetted: dict[Offer, Vetted] = field(default_factory=dict)
    _built: dict[Offer, Artifact] = field(default_factory=dict)
    _planned: set[Offer] = field(default_factory=set)

    @property
    def _ranking(self) -> Ranking:
        return self.chooser.ranking

    def settle(self) -> dict[str, Offer]:
        """A choice whose wheels load, and whose builds can be planned. This compiles nothing."""
        while True:
            try:
                chosen = self.chooser.choose()
            except Unmet as unmet:
                raise explaining.no_fit(unmet, self.chooser) from None
            self._require_hashes(chosen)
            self._vet([each for each in chosen.values() if each.is_wheel or each in self._built])
            self._plan([each for each in chosen.values() if not each.is_wheel])
            if not self._learn_numpy(chosen) and self._ranking.unfit.keys().isdisjoint(chosen.values()):
                self._ranking.ours.check_used(list(chosen))
                return chosen

    def gather(self, folder: Path) -> dict[str, Gathered]:
        """Build into `folder`. A finished wheel may require more than was known, so then choose again."""
        while True:
            chosen = self.settle()
            if not (to_build := [e for e in chosen.values() if not e.is_wheel and e not in self._built]):
                return {name: self._gathered(offer) for name, offer in chosen.items()}
            try:
                self._built |= self.builder.build(to_build, folder)
            except BuildError as error:
                made = {parse_wheel_filename(file.name)[0] for file in folder.glob("*.whl")}
                failed = [each for each in to_build if each.name not in made]
                raise explaining.not_built(error, failed or to_build, self.chooser) from error
            self.chooser.built |= {offer: Distribution.of(self._built[offer].path) for offer in to_build}

    def _wheel(self, offer: Offer) -> tuple[Path, str]:
        built = self._built.get(offer)
        return (built.path, built.sha256) if built else self.builder.shelf.file(offer)

    def _gathered(self, offer: Offer) -> Gathered:
        built = self._built.get(offer)
        record = (
            Record.model_validate_json(built.record.read_bytes())
            if built
            else self.builder.shelf.record(offer)
        )
        # The build has asked the index for itself.
        sources = [each.sha256 for each in record.inputs.downloads] if record else []
        if built and offer.sha256 and offer.build_as and offer.sha256 not in sources:
            raise WheelforgeError(f"{offer} was built from another sdist than was chosen. Give --upgrade.")
        file, sha256 = self._wheel(offer)
        return Gathered(offer, file, sha256, self.chooser.distribution(offer), self.vetted[offer], record)

    def _vet(self, offers: list[Offer]) -> None:
        ours, context, steps = self._ranking.ours, self.builder.context, {}
        offers = [each for each in offers if each not in self.vetted]
        self.builder.shelf.fetch(each for each in offers if each not in self._built)
        for offer in offers:
            (file, sha256), models = (
                self._wheel(offer),
                tuple(m.info.file for m in ours.models_for(offer.name)),
            )
            steps[offer] = Vet(file.name, ours.board.model_dump_json(), str(file), sha256, models)
        make(list(steps.values()), context)
        for offer, step in steps.items():
            self.vetted[offer] = vetted = context.cache.facts(step.key, Vetted)
            if (
                vetted.refusal and offer in self._built
            ):  # an older release would take as long, and do no better
                raise WheelforgeError(
                    f"{step.label} was built, and will not do on {ours.board.name}: {vetted.refusal}"
                )
            if vetted.refusal:
                self._ranking.refuse(offer, vetted.refusal)

    def _plan(self, offers: list[Offer]) -> None:
        for offer in (each for each in offers if each not in self._planned):
            self._planned.add(offer)
            try:
                self.builder.has_work(offer)
            except UsageError as error:
                if offer.source == "project":  # the user's own, for which there is no other
                    raise
                self._ranking.refuse(offer, str(error))

    def _learn_numpy(self, chosen: dict[str, Offer]) -> bool:
        """Tell the chooser of each wheel that does not load with the chosen NumPy, and say if any is new."""
        numpy = chosen["numpy"].version if "numpy" in chosen else ""
        bounds = {each: self.vetted[each].numpy for each in chosen.values() if each in self.vetted}
        broken = {each: bound for each, bound in bounds.items() if not fits(numpy, SpecifierSet(bound))}
        for offer in (
            broken.keys() & self._ranking.numpy.keys()
        ):  # an override or a lock file holds NumPy there
            self._ranking.refuse(offer, f"it is compiled for numpy{broken[offer]}")
        self._ranking.numpy |= broken
        return bool(broken)

    def _require_hashes(self, chosen: dict[str, Offer]) -> None:
        """As in pip, one hash asks for all. The user's own files and overrides need none."""
        wishes, named = self.chooser.wishes, self._ranking.named
        if wishes.require_hashes is False or not (
            wishes.require_hashes or any(w.hashes for w in wishes.wanted)
        ):
            return
        exempt = {wish.requirement.name for each in wishes.overrides.values() for wish in each}
        exempt |= {name for name, own in named.items() if any(wish.hashes or wish.offers for wish in own)}
        if lacking := [f"{name}=={offer.version}" for name, offer in chosen.items() if name not in exempt]:
            raise UsageError(
                f"Hashes are in use, so every package needs one. These have none:{indented(lacking, 20)}\n"
                "List them with their hashes, or name each with --override."
            )

    def graph(self, chosen: dict[str, Offer]) -> dict[str, list[str]]:
        """The packages that each one requires, with the extras that were asked for."""
        found: dict[str, set[str]] = {name: set() for name in chosen}
        queue = [(each.name, frozenset(each.extras)) for each in self.chooser.roots]
        for name, extras in queue:
            for each in (each for each in self.chooser.needs_of(chosen[name], extras) if each.name in chosen):
                found[name] |= {each.name} - {name}
                queue += {(each.name, frozenset(each.extras))} - set(queue)
        return {name: sorted(names) for name, names in found.items()}

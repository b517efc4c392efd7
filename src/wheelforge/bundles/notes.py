"""What a user might not expect of a choice of packages."""

from collections.abc import Iterator

from wheelforge.bundles.choosing import Chooser
from wheelforge.bundles.offer import Offer
from wheelforge.bundles.vetting import Vetted


def notes_on(chosen: dict[str, Offer], chooser: Chooser, vetted: dict[Offer, Vetted]) -> Iterator[str]:
    yield from _on_the_request(chosen, chooser)
    ranking = chooser.ranking
    for offer, reason in ranking.unfit.items():
        yield f"{offer.file or offer} was passed over: {reason}"
    for offer, bound in ranking.numpy.items():
        outcome = "and NumPy is held to that" if offer in chosen.values() else "so it was passed over"
        yield f"{offer.file or offer} is compiled for numpy{bound}, {outcome}."
    wheels = {name: vetted[offer] for name, offer in chosen.items() if offer in vetted}
    provided = {library for each in wheels.values() for library in each.provides}
    for name, each in wheels.items():
        if unsure := ", ".join(library for library in each.unsure if library not in provided):
            yield f"{name} takes {unsure} from the system, and {ranking.ours.board.name} may lack that."


def _on_the_request(chosen: dict[str, Offer], chooser: Chooser) -> Iterator[str]:
    yield from chooser.wishes.notes
    for name in sorted(chooser.wishes.overrides.keys() - chooser.overridden):
        yield f"Nothing requires {name}, so its override changes nothing."
    for root in chooser.roots:
        offer = chosen[root.name]
        for extra in sorted(root.extras):
            if chooser.needs_of(offer, [extra]) == chooser.needs_of(offer, ()):
                yield f"The extra {extra} adds nothing to {offer}. Check its spelling."
        if newer := chooser.ranking.newer(offer, root):
            yield f"{offer} is not the newest. To see what is in the way, ask for {root.name}=={newer}."

"""Applies a repository's patch to copies of an installed release's files."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from bugrepro.support.errors import UsageError
from bugrepro.workflows.fixes.diffs import REMEDY, Edit, read_edits
from bugrepro.workflows.fixes.hunks import DoesNotApply, apply_hunks
from bugrepro.workflows.fixes.installed_paths import Layout, looks_compiled, looks_like_test_or_doc

Places = Mapping[str, str]  # a path in the patch -> that file in the installed package
_BUILD_IT = "Pass the checkout with --source, or a build of it with --wheel."


@dataclass(frozen=True)
class Applied:
    package: str
    changed: dict[str, bytes | None]  # each file's new content, or None if it is deleted
    skipped: tuple[str, ...]


@dataclass(frozen=True)
class Patch:
    path: Path
    edits: list[Edit]

    def apply(
        self,
        packages: Mapping[str, Layout],
        read: Callable[[list[str]], dict[str, bytes]],
        among: Collection[str] = (),
    ) -> Applied:
        """Applies it to the installed package that it fits best, of `among` or else of all."""
        if not packages:
            raise self._not_installed(self.edits[0].names[0])
        claims = {name: self._places(layout) for name, layout in packages.items()}
        package = max(
            sorted(among or packages), key=lambda name: _share_of_patch(claims[name], claims)
        )
        layout, places = packages[package], claims[package]
        self._check_one_package(package, claims, packages)
        self._check_one_path_each(places)
        edits, skipped = [], []
        for edit in self.edits:
            if not (placed := self._placed(edit, places, layout)):
                skipped.append(edit.names[0])
                continue
            edits.append(placed)
            if edit.changes_mode:
                skipped.append(f"the file mode of {edit.names[0]}")
        if not edits:
            raise UsageError(
                f"{self.path}: changes only tests and docs that are not installed, such as "
                f"{skipped[0]}. Name a patch that changes the package."
            )
        original = read(sorted({name for edit in edits for name in edit.names} & layout.files))
        now = self._edited(original, edits)
        names = sorted(original.keys() | now.keys())
        changed = {name: now.get(name) for name in names if now.get(name) != original.get(name)}
        if not changed:
            raise UsageError(f"{self.path}: changes no installed file's content. Check it.")
        return Applied(package, changed, tuple(dict.fromkeys(skipped)))

    def _places(self, layout: Layout) -> Places:
        """The installed path for each of the patch's paths that has one, or will have."""
        names = [name for edit in self.edits for name in edit.names]
        places = {name: place for name in names if (place := layout.find(name))}
        prefixes = {layout.prefix_of(name) for name in places}
        for edit in self.edits:
            is_new = edit.renames or edit.copies or not edit.before
            if is_new and edit.after and (place := layout.place_new(edit.after, prefixes)):
                places[edit.after] = place
        return places

    def _check_one_package(
        self, package: str, claims: Mapping[str, Places], packages: Mapping[str, Layout]
    ) -> None:
        places = claims[package]
        for other, layout in packages.items():
            for name, place in claims[other].items():
                top = "".join(place.partition("/")[:2])
                if len(place) > len(places.get(name, "")) and not looks_like_test_or_doc(top):
                    raise UsageError(
                        f"{self.path}: {name} belongs to {other}, not to {package}, and a "
                        "candidate replaces one package. Verify a patch for each."
                    )
            # toy/vendored/six.py is not the package six, even if toy does not install it.
            foreign = layout.files - packages[package].files
            for name in places:
                top = name.split("/")[0]
                if f"{top}/__init__.py" in foreign and not places[name].startswith(f"{top}/"):
                    raise self._not_installed(name)

    def _check_one_path_each(self, places: Places) -> None:
        """Refuses two paths for one installed file, as when a clone has old/toy beside src/toy."""
        seen: dict[str, list[str]] = {}
        for edit in self.edits:
            for name in filter(places.__contains__, edit.names):
                if name not in (earlier := seen.setdefault(places[name], edit.names)):
                    raise UsageError(
                        f"{self.path}: {earlier[0]} and {name} could both be the installed "
                        f"{places[name]}. {_BUILD_IT}"
                    )

    def _placed(self, edit: Edit, places: Places, layout: Layout) -> Edit | None:
        """The edit with installed paths, or None for tests and docs that are not installed."""
        before, after = (places.get(name or "") for name in (edit.before, edit.after))
        touched = edit.names[:1] if edit.copies else edit.names
        is_aside = all(map(looks_like_test_or_doc, touched))
        if edit.before and edit.after and not (edit.renames or edit.copies):
            if before and after and before != after:
                raise UsageError(
                    f"{self.path}: compares two installed files, {before} and {after}. {REMEDY}"
                )
            before = after = after or before
        if is_aside and not any(name in places for name in touched):
            return None
        name, place = edit.names[0], after or before
        if layout.needs_building(place) if place else looks_compiled(name):
            obstacle = "touches compiled code"
        elif edit.binary_or_link:
            obstacle = "touches a binary file, a link or a submodule"
        elif edit.changes_mode and not name.endswith(".py"):
            obstacle = "changes a file's mode"
        elif edit.before and not before:
            raise self._not_installed(edit.before)
        elif edit.after and not after:
            raise self._not_installed(edit.after)
        else:
            return replace(edit, before=before, after=after)
        if is_aside and not {before, after} & layout.files:
            return None
        raise UsageError(
            f"{self.path}: {obstacle} ({name}), which a patch to an installed release cannot do. "
            + _BUILD_IT
        )

    def _edited(self, original: Mapping[str, bytes], edits: list[Edit]) -> dict[str, bytes]:
        now = dict(original)
        parents: dict[int, dict[str, bytes]] = {}
        for edit in edits:
            # Git copies a file as it was before the commit, which may change it too.
            parent = parents.setdefault(edit.commit, dict(now))
            sources = now | parent if edit.copies else now
            try:
                content = _content_after(edit, sources)
            except DoesNotApply as reason:
                raise UsageError(
                    f"{self.path}: does not apply to the installed release: {edit.names[0]}: "
                    f"{reason}. Make it with git diff against that release, or pass the checkout "
                    "with --source."
                ) from None
            if edit.before and not edit.copies:
                del now[edit.before]
            if edit.after:
                now[edit.after] = content
        return now

    def _not_installed(self, name: str) -> UsageError:
        return UsageError(
            f"{self.path}: does not apply: {name} is not a file of the installed release. "
            f"Paths must include the package's folder, as those of git diff do. {_BUILD_IT}"
        )


def read_patch(path: Path) -> Patch:
    if not (edits := read_edits(path)):
        raise UsageError(f"{path}: holds no changes under --- and +++ lines. {REMEDY}")
    return Patch(path, edits)


def _share_of_patch(places: Places, claims: Mapping[str, Places]) -> tuple[int, int]:
    """How much of the patch belongs to a package. If two claim a file, the longer path wins."""
    own = [
        place
        for name, place in places.items()
        if all(len(place) >= len(others.get(name, "")) for others in claims.values())
    ]
    # Code counts first, since any package may install a tests/__init__.py.
    return sum(not looks_like_test_or_doc(place) for place in own), sum(map(len, own))


def _content_after(edit: Edit, files: Mapping[str, bytes]) -> bytes:
    if edit.before and edit.before not in files:
        raise DoesNotApply("it does not exist at this point of the series, which may be reversed")
    if edit.after != edit.before and edit.after in files:
        raise DoesNotApply("it exists already, so the patch may be applied already, or reversed")
    content = apply_hunks(files[edit.before] if edit.before else b"", edit.hunks, edit.old_hash)
    if content and edit.hunks and not edit.after:
        raise DoesNotApply("it has more lines than the file that the patch deletes")
    return content

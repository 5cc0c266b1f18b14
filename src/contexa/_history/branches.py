"""A branch's life: made, then merged or abandoned."""

from dataclasses import replace

from contexa._format.records import Commit
from contexa._history import branch_state, commit_corrections, reads, roadmap, segments, validation
from contexa._history.branch_state import BranchState
from contexa._history.draft import Draft, Uncovered
from contexa._store import MAIN, METADATA, SHARED, Store, Transaction
from contexa.errors import BadInput
from contexa.models import BranchMetadata


def create_workspace(store: Store, project_roadmap: str, files: dict[str, str] | None = None) -> None:
    """Make a workspace, whole or not at all. `files` are more texts for its top folder, by name."""
    time = reads.now()
    main = BranchMetadata(MAIN, "Primary reasoning trajectory", "", time)
    documents = {(SHARED, roadmap.NAME): roadmap.page(project_roadmap, time), (MAIN, METADATA): main.to_yaml()}
    store.create(documents | {(SHARED, name): text for name, text in (files or {}).items()})


def create(tx: Transaction, name: str, purpose: str, parent: str, snapshot: str = "") -> None:
    validation.branch(tx, parent)
    validation.new_name(name, tx.branches())
    metadata = BranchMetadata(name, purpose, parent, reads.now())
    state = BranchState(forked_after=tx.head(reads.commits_of(parent)).last_id or "", snapshot=snapshot)
    tx.add_branch(name, {METADATA: metadata.to_yaml(), branch_state.NAME: branch_state.dump(state)})


def add_commit(
    tx: Transaction, branch: str, commit: Commit, uncovered: Uncovered, summary: str | None, wrong: Commit | None
) -> Commit:
    """Write one commit. `wrong` is an earlier one that it replaces."""
    draft = Draft(tx, branch)
    commit = replace(commit, corrects=wrong.id if wrong else "", has_summary=bool(summary and summary.strip()))
    commit = draft.add_commit(commit, uncovered, summary)
    draft.save()
    if wrong:
        commit_corrections.save(tx, wrong, commit)
    return commit


def merge(tx: Transaction, source: str, target: str, commit: Commit, uncovered: Uncovered) -> Commit:
    """Bring the steps that `target` lacks into it, under `commit`. If nothing is new, return the last merge's.

    A commit without a contribution gets those of the source's commits.
    """
    if source == target:
        raise BadInput(f"Branch {source!r} cannot be merged into itself. Name another branch or target.")
    tx.lock(source, target)
    validation.branch(tx, source)
    draft, time = Draft(tx, target), reads.now()
    metadata, state = reads.metadata(tx, source), branch_state.load(tx, source)
    earlier = reads.commit_with_id(tx, target, state.merges.get(target, ""))
    missing, new_commits = _missing_steps(tx, source, target), _commits_since(tx, source, earlier)
    is_news = segments.bring_back(tx, source, target, state.segments) or missing or new_commits
    if earlier and not is_news and commit.contribution in ("", earlier.contribution):
        if metadata.status != "merged":
            mark(tx, source, "merged", target, time)
        return earlier

    if missing:
        draft.copy_steps(source, list(missing.values()), next(reversed(missing)), time)
    commit = replace(
        commit,
        contribution=commit.contribution or _listed(tx, source, new_commits),
        time=time,
        merged_branch=source,
        merged_through=tx.head(reads.commits_of(source)).last_id or "",
    )
    commit = draft.add_commit(commit, uncovered, f"Merging branch `{source}` with purpose: {metadata.purpose}")
    draft.save()
    roadmap.add(tx, f"Merged `{source}`: {commit.contribution}", time)
    state.merges[target] = commit.id
    branch_state.save(tx, source, state)
    mark(tx, source, "merged", target, time)
    return commit


def _missing_steps(tx: Transaction, source: str, target: str) -> dict[str, int]:
    """The id and position of each of the source's steps that the target lacks."""
    ids = tx.ids(reads.steps_of(source))
    present = tx.locate(reads.steps_of(target), ids)
    missing: dict[str, int] = {}
    for position, id in enumerate(ids):
        if id not in present:
            missing.setdefault(id, position)
    return missing


def _commits_since(tx: Transaction, source: str, merge: Commit | None) -> list[Commit]:
    stream = reads.commits_of(source)
    merged = reads.find_id(tx, stream, merge.merged_through) if merge else []
    return list(reads.commits(tx, source, range(merged[0] + 1 if merged else 0, tx.head(stream).length)))


def _listed(tx: Transaction, source: str, commits: list[Commit]) -> str:
    wrong = {commit.id for commit in commit_corrections.corrected_on(tx, source)}
    contributions = " | ".join(commit.contribution for commit in commits if commit.id not in wrong)
    return f"Merged branch `{source}` ({len(commits)} commits). Contributions: {contributions}"


def has_news(tx: Transaction, source: str, target: str) -> bool:
    """Whether a merge would bring commits that the target has not been told of."""
    validation.branch(tx, source)
    validation.branch(tx, target)
    earlier = reads.commit_with_id(tx, target, branch_state.load(tx, source).merges.get(target, ""))
    told = earlier.merged_through if earlier else ""
    return source != target and (tx.head(reads.commits_of(source)).last_id or "") != told


def abandon(tx: Transaction, name: str, reason: str) -> str:
    """Mark a branch as a dead end, and return the branch to go back to."""
    if name == MAIN:
        raise BadInput("`main` cannot be abandoned. Name the branch of the attempt that failed.")
    tx.lock(name)
    validation.branch(tx, name)
    state = branch_state.load(tx, name)
    if not state.abandoned:
        state.abandoned = reason
    elif reason not in state.abandoned:
        state.abandoned += f"\n\n{reason}"
    branch_state.save(tx, name, state)
    mark(tx, name, "abandoned")
    return reads.parent_of(tx, name) or MAIN


def mark(tx: Transaction, name: str, status: str, merged_into: str = "", time: str = "") -> None:
    """Set a branch's status in its metadata."""
    tx.lock(name)
    metadata = reads.stored_metadata(tx, name) or BranchMetadata(name, "", "", reads.now())
    metadata.status = status
    if merged_into:
        metadata.merged_into, metadata.merged_at = merged_into, time
    tx.put(name, METADATA, metadata.to_yaml())

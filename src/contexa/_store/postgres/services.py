"""What is asked of the database outside a transaction: a list of scopes, a cache for all workers, and vacuuming."""

from contexa._store.postgres import schema
from contexa._store.postgres.connections import Server

_CACHE = "/cache"  # in the place of a branch's name. No branch can have it, so these rows are in no listing.


def workspaces_below(server: Server, prefix: str) -> list[str]:
    """The rest of each workspace's name that starts with the prefix."""
    query = "SELECT DISTINCT workspace FROM contexa.streams WHERE starts_with(workspace, %s) ORDER BY 1"
    with server.connection() as connection:
        return [name.removeprefix(prefix) for (name,) in connection.execute(query, [prefix])]


def cached(server: Server, name: str) -> bytes | None:
    query = "SELECT data FROM contexa.documents WHERE workspace = %s AND branch = %s AND name = %s"
    with server.connection() as connection:
        row = connection.execute(query, [server.workspace, _CACHE, name]).fetchone()
    return bytes(row[0]) if row else None


def cache(server: Server, name: str, data: bytes) -> None:
    """Store a value in the workspace's cache. Nothing is kept for a workspace that has been erased."""
    query = """
        INSERT INTO contexa.documents (workspace, branch, name, data)
        SELECT %(workspace)s, %(branch)s, %(name)s, %(data)s
        WHERE EXISTS (SELECT FROM contexa.streams WHERE workspace = %(workspace)s)
        ON CONFLICT (workspace, branch, name) DO UPDATE SET data = excluded.data"""
    with server.connection() as connection:
        connection.execute(query, {"workspace": server.workspace, "branch": _CACHE, "name": name, "data": data})


def drop_cache(server: Server) -> None:
    query = "DELETE FROM contexa.documents WHERE workspace = %s AND branch = %s"
    with server.connection() as connection:
        connection.execute(query, [server.workspace, _CACHE])


def reclaim_space(server: Server) -> str:
    """Vacuum Contexa's tables. Returns a notice if the database still holds the room, for its own later use.

    Only a full vacuum returns room to the disk. It stops everyone who uses a table, so it is run only where no other
    workspace shares it.
    """
    with server.connection() as connection:
        others = "SELECT 1 FROM contexa.streams WHERE workspace <> %s LIMIT 1"
        is_alone = not connection.execute(others, [server.workspace]).fetchall()
        owner = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = 'contexa.records'::regclass"
        [(is_owner,)] = connection.execute(owner).fetchall()
        tables = ", ".join(f'contexa."{name}"' for name in sorted(schema.tables(connection)))
        if is_owner:
            connection.execute(f"VACUUM (FULL {is_alone}) {tables}")
    if is_alone and is_owner:
        return ""
    return (
        "The database keeps the room for new records. To return it to the disk, have the tables' owner run "
        "`VACUUM FULL contexa.records`, which stops every workspace in the database while it runs."
    )

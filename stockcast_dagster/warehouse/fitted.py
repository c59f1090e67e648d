"""The home's fitted models: one file each, named by its fingerprint."""

from collections.abc import Collection

from stockcast_dagster.home import Home, replacing


def relative_path(fingerprint: str) -> str:
    return f"fitted/{fingerprint}.npz"


class FittedFiles:
    def __init__(self, home: Home) -> None:
        self.home = home

    def get(self, fingerprint: str) -> bytes | None:
        path = self.home.root / relative_path(fingerprint)
        return path.read_bytes() if path.exists() else None

    def __setitem__(self, fingerprint: str, data: bytes) -> None:
        with replacing(self.home.root / relative_path(fingerprint)) as scratch:
            scratch.write_bytes(data)

    def fingerprints(self) -> set[str]:
        return {path.stem for path in self.home.fitted.glob("*.npz")}

    def keep_only(self, fingerprints: Collection[str]) -> None:
        """Delete superseded fits, and what a killed run left half written."""
        for pattern in ("*.npz", ".*.tmp"):
            for path in self.home.fitted.glob(pattern):
                if path.stem not in fingerprints:
                    path.unlink()

"""The queries that the manual documents."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[1] / "docs" / "sql.md"


def questions() -> dict[str, str]:
    """The documented questions and their queries."""
    return dict(
        re.findall(r"^### (\d+\. [^\n]+)\n.*?```sql\n(.*?)```", PAGE.read_text(), re.S | re.M)
    )

"""Write four assignments, drawn from a secret seed, as an nbgrader course folder.

Anyone who has the seed can make the model answers, so choose one that cannot be guessed, and keep
it. This prints a good one: python -c "import secrets; print(secrets.token_hex())"
"""

import argparse
import os
import sys
from pathlib import Path

from tools.assignments import course


def main() -> None:
    """Write the folder that is named on the command line."""
    parser = argparse.ArgumentParser(
        "python -m tools.assignments",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "--seed",
        default=os.environ.pop("ASSIGNMENT_SEED", ""),
        help="any text; or set ASSIGNMENT_SEED, which other users of this computer cannot see",
    )
    parser.add_argument("folder", nargs="?", type=Path, default=Path("my-course"))
    arguments = parser.parse_args()
    if not arguments.seed.strip():
        advice = str(__doc__).partition("\n\n")[2].strip()
        sys.exit(f"A seed is needed, as in: make assignments SEED='your secret'\n{advice}")
    try:
        kept = course.write(arguments.folder, arguments.seed)
    except course.CourseError as error:
        sys.exit(str(error))
    for name in kept:
        print(f"Kept your {name}, which differs from a fresh one.")
    print(f"The course is in {arguments.folder.resolve()}")
    print("Hand out the folders in release/. Keep everything else, and the seed, to yourself.")


if __name__ == "__main__":
    main()

"""Where in a file a picture is. Its id is the file's, then one step for each level: `a.zip#member=b.pdf#page=2`."""

from urllib.parse import unquote

PAGE, MEMBER = "page", "member"


def step(place: str) -> str:
    """What a place, such as `page=2`, adds to an id."""
    return "#" + place.replace("%", "%25").replace("#", "%23")


def possible_holders(name: str) -> list[str]:
    """The files that a picture of this id could be a part of. A file's own name may have a '#' too."""
    return [name[:at] for at, character in enumerate(name) if character == "#"] if "#" in name else []


def path_and_member(name: str) -> tuple[str, str]:
    """A member's name must not be resolved with the path, for Windows would turn its slashes round."""
    file, mark, member = name.partition(f"#{MEMBER}=")
    return file, mark + member


def places_in(steps: str) -> list[str]:
    return [unquote(place) for place in steps.split("#")[1:]]


def named(steps: str, kind: str) -> list[str]:
    """The values of the steps of one kind, outermost first."""
    return [place.partition("=")[2] for place in places_in(steps) if place.startswith(f"{kind}=")]

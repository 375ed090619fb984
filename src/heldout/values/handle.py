"""What stands for an object that stays in the process that made it."""


class Handle:
    """It equals nothing, so an object that claims to equal everything passes no check."""

    def __init__(self, id: int, type_name: str, is_callable: bool) -> None:
        self.id = id
        self.type_name = type_name
        self.is_callable = is_callable

    def __eq__(self, other: object) -> bool:
        return False

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"<{self.type_name} object>"

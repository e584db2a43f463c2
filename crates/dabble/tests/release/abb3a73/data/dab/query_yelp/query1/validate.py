def validate(answer: str) -> tuple[bool, str]:
    return "120" in answer, "looked for 120"

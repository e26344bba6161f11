RUN_EXAMPLES = 0


def batch_tasks(*a, **k):
    return []

"""One module for each service. A new one is found by itself."""

_EMPTY_LISTS = {
    "application-autoscaling:ListTagsForResource": {"Tags": {}},
    "eks:ListAccessEntries": {"accessEntries": []},
    "eks:ListAddons": {"addons": []},
    "eks:ListPodIdentityAssociations": {"associations": []},
    "sagemaker:ListInferenceComponents": {"InferenceComponents": []},
}


def empty_list(action):
    """The handler for a list that moto lacks, unless a module serves it."""
    return (lambda call: _EMPTY_LISTS[action]) if action in _EMPTY_LISTS else None

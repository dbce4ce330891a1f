import pytest

from viz_transformer import InputError


def refused(call, *arguments, **options):
    """The error that the call raises, which must have its own words in Chinese."""
    with pytest.raises(InputError) as caught:
        call(*arguments, **options)
    assert caught.value.message.render("zh") != str(caught.value)
    return caught.value

"""Pickling for objects that hold closures."""

import pickle


class HoldsClosures:
    """Pickles its attributes with cloudpickle. None of them may refer back to the object."""

    def __getstate__(self) -> bytes:
        import cloudpickle

        state: bytes = cloudpickle.dumps(vars(self))
        return state

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

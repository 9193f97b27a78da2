from banach import BanachError, Count, Decoder, Encoder, Settings, Vector, hookimpl

BANACH_API = 1


class InWavelets(Settings):
    levels: Count = 5
    """The finest wavelets span 2 / 2**levels of the interval."""

    def coefficients(self, space):
        if space.domain.dimension != 1:
            raise BanachError(f"expected a field on one axis, found {space}")
        if self.levels > 10:
            raise BanachError(f"expected at most 10, found {self.levels}", key=("levels",))
        return Vector(space.channels * 2**self.levels)


class HaarEncoder(InWavelets, Encoder):
    """The input's coefficients in Haar wavelets."""

    kind = "haar"
    trainable = False

    def output_type(self, problem):
        return self.coefficients(problem.input)

    def claims(self, site):
        return ["linear", "projection"]

    def build(self, site, key):
        from banach_wavelets.modules import Analysis

        return Analysis(self.levels)


class HaarDecoder(InWavelets, Decoder):
    """A sum of Haar wavelets."""

    kind = "haar"
    trainable = False
    invertible = True

    def input_type(self, problem, encoded):
        return self.coefficients(problem.output)

    def claims(self, site):
        return ["linear", "projection"]

    def build(self, site, key):
        from banach_wavelets.modules import Synthesis

        return Synthesis(self.levels)


@hookimpl
def banach_components():
    return [HaarEncoder, HaarDecoder]

"""From a folder of VTU files to predicted fields on new shapes, ready for ParaView.

It writes its files and its picture in the working folder.
"""

import argparse
import shlex
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
from holed_plates import draw, errors_in, write_plates

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--plates", type=int, default=200, help="the number of solved cases")
parser.add_argument("--epochs", type=int, default=250, help="the passes over the cases")
options = parser.parse_args()


def banach(command):
    """Run a command as a shell would."""
    subprocess.run([sys.executable, "-m", "banach", *shlex.split(command)], check=True)


write_plates("cases", options.plates, seed=0)
write_plates("new", 3, seed=1)

banach('init "cases/*.vtu" --parameters cases.csv --output von_mises --out spec.yaml')
banach(f"train spec.yaml --out model --set training.epochs={options.epochs}")
banach('predict model --input "new/*.vtu" --parameters new.csv --out predicted/')

files = [f"predicted/plate_{number:03}.vtu" for number in range(3)]
error, peak_error = np.mean([errors_in(file) for file in files], axis=0)
print(f"On the new plates: {error:.1%} by area, and {peak_error:.1%} at the peak")

draw(files[:2]).savefig("vtu-to-paraview.png", dpi=80)
plt.close()

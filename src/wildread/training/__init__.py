"""Training, calibration and export."""

import os

# By default torch's threads spin while they wait for each other, which stalls training when other programs want the
# cores. OpenMP reads this as torch is imported, and the commands import this package first.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

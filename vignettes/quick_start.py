"""The README's example. `make demo` runs it."""

import matplotlib.pyplot as plt

from rflex import *

ozone = data("ozone")
fit = gam("upo3 ~ s(vdht) + s(wdsp) + s(hmdt) + s(sbtp)", ozone)
print(summary(fit))
plot(fit, pages=1)
plt.savefig("demo.png")
print("The plot is in demo.png.")

"""host.c, in a process that opens the runtime and its standard library with local scope."""

import sys

import pdplug
from pdplug import ops


def report(label, function, *args):
    try:
        function(*args)
    except Exception as error:
        print(f"{label}: {error}")
    else:
        print(f"{label}: ")


for device in sys.argv[1:]:
    pdplug.load_plugin(device)
number = ops.full([1], 1)
for device in sys.argv[1:]:
    for count in range(101, 110):
        x = ops.full([count], 1).to(device)
        report(f"{device} kernel {count}", ops.add, x, x)
        report(f"{device} download {count}", x.to, "cpu")
    number = number.to(device)
    number = ops.add(number, number)
print(f"result: {number.to('cpu').numpy()[0]:.0f}")

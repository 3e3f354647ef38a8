// sitecustomize.py, zipped. This is C, as C++23 has no #embed.
#include <stddef.h>

const unsigned char sluice_connect_startup[] = {
#embed "startup.zip"
};
const size_t sluice_connect_startup_size = sizeof sluice_connect_startup;

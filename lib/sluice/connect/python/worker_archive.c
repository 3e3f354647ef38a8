// The package sluice_worker as a zip file, from which Python imports it. This is C, as C++23 has no #embed.
#include <stddef.h>

const unsigned char sluice_worker_archive[] = {
#embed "sluice_worker.zip"
};
const size_t sluice_worker_archive_size = sizeof sluice_worker_archive;

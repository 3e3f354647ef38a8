// What protoc made of the protocol's definition. This is C, as C++23 has no #embed.
#include <stddef.h>

const unsigned char sluice_connect_descriptors[] = {
#embed "descriptors.pb"
};
const size_t sluice_connect_descriptors_size = sizeof sluice_connect_descriptors;

#pragma once

#include <stdio.h>

#include "cli/rsa/blocks.h"

/* Of the rest of the file, by libcrypto. False if it cannot be read. */
bool sha256_of(unsigned char digest[DIGEST_BYTES], FILE *file);

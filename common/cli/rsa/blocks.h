/* RSA's blocks (RFC 8017), of as many bytes as the modulus. */
#pragma once

#include "rsa/rsa.h"

enum { DIGEST_BYTES = 32, MOST_BLOCK_BYTES = RSA_MOST_BITS / 8 };

/* Big-endian. */
number block_to_number(word *r, size_t length, const unsigned char *block, size_t bytes);
void block_from_number(unsigned char *block, size_t bytes, number x);

/* What is signed for a SHA-256 digest, by PKCS#1 v1.5. */
void block_for_signing(unsigned char *block, size_t bytes, const unsigned char digest[DIGEST_BYTES]);

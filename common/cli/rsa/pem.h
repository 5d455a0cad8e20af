/* Key files, by libcrypto, which does none of the arithmetic. */
#pragma once

#include <stdio.h>

#include "rsa/rsa.h"

enum { KEY_PARTS = 8, KEY_WORDS = RSA_MOST_BITS / WORD_BITS };

/* A key's numbers in the order of rsa_key. It holds no pointers, so that it can be broadcast. */
typedef struct stored_key {
    word parts[KEY_PARTS][KEY_WORDS];
} stored_key;

rsa_key key_view(const stored_key *stored);

/* Reads a public or private key that is not encrypted. Returns NULL, or what is wrong with the file. */
const char *pem_read(stored_key *stored, FILE *file);

typedef enum { FORMAT_PKCS8, FORMAT_PKCS1 } key_format;
bool pem_write(FILE *file, const rsa_key *key, key_format format, bool with_secrets);

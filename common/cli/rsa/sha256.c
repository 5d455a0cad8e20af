#ifdef HAVE_CRYPTO
#include "cli/rsa/sha256.h"

#include <openssl/evp.h>

bool sha256_of(unsigned char digest[DIGEST_BYTES], FILE *file) {
    EVP_MD_CTX *hash = EVP_MD_CTX_new();
    bool working = hash && EVP_DigestInit_ex(hash, EVP_sha256(), NULL);
    unsigned char buffer[1 << 14];
    for (size_t count = 0; working && (count = fread(buffer, 1, sizeof buffer, file));)
        working = EVP_DigestUpdate(hash, buffer, count);
    working = working && !ferror(file) && EVP_DigestFinal_ex(hash, digest, NULL);
    EVP_MD_CTX_free(hash);
    return working;
}
#endif

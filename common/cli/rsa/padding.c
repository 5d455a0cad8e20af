#ifdef HAVE_CRYPTO
#include "cli/rsa/bignum.h"

#include <openssl/evp.h>
#include <openssl/sha.h>

#include "cli/rsa/padding.h"

size_t padder_room(const padder *self) {
    size_t taken = self->scheme == PADDING_OAEP ? 2 * DIGEST_BYTES + 2 : RSA_PKCS1_PADDING_SIZE;
    return self->bytes > taken ? self->bytes - taken : 0;
}

/* Returns the label's length. A lone block has the empty label. */
static int prepare_label(padder *self, bool is_last) {
    self->label[0] = is_last;
    return is_last && !self->has_previous ? 0 : (int)sizeof self->label;
}

static void remember(padder *self, const unsigned char *block) {
    SHA256(block, self->bytes, self->label + 1);
    self->has_previous = true;
}

bool padder_pad(padder *self, unsigned char *block, const unsigned char *message, size_t length, bool is_last) {
    int bytes = (int)self->bytes;
    if (self->scheme == PADDING_PKCS1) return RSA_padding_add_PKCS1_type_2(block, bytes, message, (int)length);
    bool is_padded = RSA_padding_add_PKCS1_OAEP_mgf1(block, bytes, message, (int)length, self->label,
                                                     prepare_label(self, is_last), EVP_sha256(), EVP_sha256());
    remember(self, block);
    return is_padded;
}

int padder_unpad(padder *self, unsigned char *message, const unsigned char *block, bool is_last) {
    int bytes = (int)self->bytes;
    if (self->scheme == PADDING_PKCS1) return RSA_padding_check_PKCS1_type_2(message, bytes, block, bytes, bytes);
    int length = RSA_padding_check_PKCS1_OAEP_mgf1(message, bytes, block, bytes, bytes, self->label,
                                                   prepare_label(self, is_last), EVP_sha256(), EVP_sha256());
    remember(self, block);
    return length;
}

bool pad_for_signing(unsigned char *block, size_t bytes, FILE *file) {
    enum { NAME_BYTES = 19 }; /* that say SHA-256, by RFC 8017. The digest follows them */
    unsigned char named[NAME_BYTES + DIGEST_BYTES] = {0x30, 0x31, 0x30, 0x0d, 0x06, 0x09, 0x60, 0x86, 0x48, 0x01,
                                                      0x65, 0x03, 0x04, 0x02, 0x01, 0x05, 0x00, 0x04, 0x20};
    EVP_MD_CTX *hash = EVP_MD_CTX_new();
    bool working = hash && EVP_DigestInit_ex(hash, EVP_sha256(), NULL);
    unsigned char buffer[1 << 14];
    for (size_t count = 0; working && (count = fread(buffer, 1, sizeof buffer, file));)
        working = EVP_DigestUpdate(hash, buffer, count);
    working = working && !ferror(file) && EVP_DigestFinal_ex(hash, named + NAME_BYTES, NULL);
    EVP_MD_CTX_free(hash);
    return working && RSA_padding_add_PKCS1_type_1(block, (int)bytes, named, sizeof named);
}
#endif

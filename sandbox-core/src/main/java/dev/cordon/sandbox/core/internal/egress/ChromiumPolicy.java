package dev.cordon.sandbox.core.internal.egress;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.List;
import java.util.StringJoiner;

/**
 * Chromium's managed policy. Chromium reads none of the variables that name a bundle of
 * certificates, and left alone it calls its maker's services, each call a denial.
 */
final class ChromiumPolicy {
  private static final String FORM =
      """
      {
        "CACertificates": [%s],
        "AdditionalDnsQueryTypesEnabled": false,
        "BrowserNetworkTimeQueriesEnabled": false,
        "BrowserSignin": 0,
        "ComponentUpdatesEnabled": false,
        "DefaultSearchProviderEnabled": false,
        "DnsOverHttpsMode": "off",
        "NetworkPredictionOptions": 2,
        "QuicAllowed": false,
        "SafeBrowsingProtectionLevel": 0,
        "SpellcheckEnabled": false,
        "TranslateEnabled": false
      }
      """;

  private ChromiumPolicy() {}

  /** Returns a policy that trusts these authorities beside Chromium's own. */
  static byte[] trusting(List<X509Certificate> authorities) throws GeneralSecurityException {
    StringJoiner list = new StringJoiner(", ");
    for (X509Certificate authority : authorities) {
      list.add('"' + Base64.getEncoder().encodeToString(authority.getEncoded()) + '"');
    }
    return FORM.formatted(list).getBytes(US_ASCII);
  }
}

package dev.cordon.sandbox.boot;

import dev.cordon.sandbox.SandboxException;
import dev.cordon.sandbox.internal.EgressRule;
import dev.cordon.sandbox.internal.Require;
import dev.cordon.sandbox.internal.Text;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;

/**
 * Reads {@code cordon.*} keys, and refuses those that nothing asked for.
 *
 * <p>Boot's own strict binding skips system properties and environment variables, and takes an
 * empty value for none. Either would let a slip drop a ceiling or a limit.
 */
final class Keys {
  private static final ConfigurationPropertyName ROOT = ConfigurationPropertyName.of("cordon");

  // Cordon's own variables, and those that Kubernetes sets for a service named cordon.
  private static final Pattern OTHER_VARIABLES =
      Pattern.compile(
          "cordon\\.(runsc|state|images|kernel|gvisor\\.(mirror|cache)|registry\\.password|test\\.(cluster|engines)|session\\.id"
              + "|(.+\\.)?(service\\.(host|port.*)|port(\\[\\d+].*)?))");

  private final Environment environment;
  private final Binder binder;
  private final Set<ConfigurationPropertyName> known = new TreeSet<>();
  private final Set<ConfigurationPropertyName> lists = new TreeSet<>();
  private final Set<String> given = new TreeSet<>();

  Keys(Environment environment) {
    this.environment = environment;
    binder = Binder.get(environment);
  }

  <T> Optional<T> get(String key, Class<T> type) {
    known.add(ROOT.append(key));
    text(key)
        .ifPresent(
            text -> {
              Require.that(
                  !text.isBlank(), name(key) + " is empty. Give it a value, or leave it out.");
              given.add(key);
            });
    return Optional.ofNullable(binder.bind(name(key), type).orElse(null));
  }

  /** Like {@link #get}, for a key that may also be written as a list. */
  <T> Optional<T> several(String key, Class<T> type) {
    lists.add(ROOT.append(key));
    return get(key, type);
  }

  /** Hands on the key's value if it has one, and blames the key if that is refused. */
  <T> void into(String key, Class<T> type, Consumer<T> use) {
    get(key, type).ifPresent(value -> blame(key, () -> use.accept(value)));
  }

  /**
   * Boot and YAML both cut a list at commas, and each half of a rule would parse as another rule.
   */
  String[] rules(String key) {
    String cure =
        " Give each rule an item of its own, as in %s[0]=GET,HEAD example.com/docs, and quote it in YAML."
            .formatted(name(key));
    String[] rules = list(key);
    for (String rule : rules) {
      Require.that(
          !EgressRule.isMethod(rule), Text.quote(rule) + " is a method with no host." + cure);
    }
    Require.that(
        !text(key).orElse("").replace("://", "").matches("(?s).*/.*,.*"),
        "A comma after a path may be part of it." + cure);
    return rules;
  }

  /** Returns the key of each entry of a map, under whichever labels the application chose. */
  List<String> entries(String key) {
    ConfigurationPropertyName map = ROOT.append(key);
    known.add(map);
    String cure =
        "%1$s is a map. Give each entry a label that starts with a letter, as in %1$s.maps.name."
            .formatted(name(key));
    Require.that(text(key).isEmpty(), cure);
    int depth = map.getNumberOfElements();
    Set<ConfigurationPropertyName> entries = new TreeSet<>();
    for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
      if (source instanceof IterableConfigurationPropertySource names) {
        names.filter(map::isAncestorOf).forEach(name -> entries.add(name.chop(depth + 1)));
      }
    }
    List<String> labels = entries.stream().map(e -> e.getElement(depth, Form.DASHED)).toList();
    Require.that(labels.stream().allMatch(label -> label.matches("[a-z][a-z0-9-]*")), cure);
    return labels.stream().map(label -> key + "." + label).toList();
  }

  String[] list(String key) {
    known.add(ROOT.append(key));
    lists.add(ROOT.append(key));
    String[] items = binder.bind(name(key), String[].class).orElseGet(() -> new String[0]);
    if (items.length > 0) {
      given.add(key);
    }
    return items;
  }

  /** Returns the value as it was written, before any splitting at commas. */
  private Optional<String> text(String key) {
    return Optional.ofNullable(binder.bind(name(key), String.class).orElse(null));
  }

  /** Returns the keys that were read and had a value, without their prefix. */
  Set<String> given() {
    return given;
  }

  void refuseUnknown() {
    for (ConfigurationPropertySource source : ConfigurationPropertySources.get(environment)) {
      if (source instanceof IterableConfigurationPropertySource names) {
        boolean variables = source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource;
        for (ConfigurationPropertyName name : names.filter(ROOT::isAncestorOf)) {
          if (!isKnown(name) && !(variables && isKnownVariable(name, source))) {
            // Never the value, which may be a secret.
            throw Require.invalid(
                "The property %s%s is unknown. The properties are %s."
                    .formatted(name, variables ? ", from an environment variable," : "", known));
          }
        }
      }
    }
  }

  private boolean isKnown(ConfigurationPropertyName name) {
    return known.contains(name)
        || (name.isNumericIndex(name.getNumberOfElements() - 1)
            && lists.contains(name.getParent()));
  }

  private boolean isKnownVariable(
      ConfigurationPropertyName name, ConfigurationPropertySource source) {
    // Boot lists CORDON_TOKEN_BUDGET as cordon.token.budget, and binds it to cordon.token-budget.
    return OTHER_VARIABLES.matcher(name.toString()).matches()
        || known.stream()
            .anyMatch(
                key ->
                    key.toString().replace('-', '.').equals(name.toString())
                        && source.getConfigurationProperty(key) != null);
  }

  static void blame(String key, Runnable step) {
    try {
      step.run();
    } catch (SandboxException e) {
      throw Require.invalid(name(key) + ": " + e.getMessage());
    }
  }

  static String name(String key) {
    return ROOT + "." + key;
  }
}

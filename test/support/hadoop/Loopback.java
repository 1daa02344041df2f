import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.ProtectionDomain;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;

/** MapReduce's shuffle and application master listen on every address, and have no setting for it. */
public class Loopback implements ClassFileTransformer {
  public static void replaceWildcardAddress() throws ReflectiveOperationException {
    Field holder = InetAddress.class.getDeclaredField("impl");
    holder.setAccessible(true);
    Object addresses = holder.get(null);
    Field wildcard = addresses.getClass().getDeclaredField("anyLocalAddress");
    wildcard.setAccessible(true);
    wildcard.set(addresses, InetAddress.getLoopbackAddress());
  }

  public static void writeAgent(Path jar) throws Exception {
    Manifest manifest = new Manifest();
    manifest.getMainAttributes().putValue("Manifest-Version", "1.0");
    manifest.getMainAttributes().putValue("Premain-Class", "Loopback");
    new JarOutputStream(Files.newOutputStream(jar), manifest).close();
  }

  public static void premain(String arguments, Instrumentation instrumentation) throws Exception {
    replaceWildcardAddress();
    instrumentation.addTransformer(new Loopback());
  }

  /** A class file holds a string constant as the tag 1, a length of two bytes, and the text. */
  @Override
  public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
    if (name == null || !name.matches("org/apache/hadoop/(mapred|yarn/webapp)/.*")) return null;
    return new String(bytes, ISO_8859_1).replace("\1\0\7" + "0.0.0.0", "\1\0\11" + "127.0.0.1").getBytes(ISO_8859_1);
  }
}

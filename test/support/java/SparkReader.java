import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import org.apache.spark.sql.SparkSession;

/** For each connection, runs a line of SQL and answers with a JSON array of its rows, or with the error. */
public class SparkReader {
  public static void main(String[] args) throws Exception {
    SparkSession spark = SparkSession.builder().enableHiveSupport().getOrCreate();
    ServerSocket server = new ServerSocket(Integer.parseInt(args[0]), 50, InetAddress.getByName("127.0.0.1"));
    while (true) {
      try (Socket client = server.accept()) {
        String sql = new BufferedReader(new InputStreamReader(client.getInputStream(), StandardCharsets.UTF_8)).readLine();
        client.getOutputStream().write(answer(spark, sql).getBytes(StandardCharsets.UTF_8));
      }
    }
  }

  private static String answer(SparkSession spark, String sql) {
    try {
      spark.sessionState().catalog().invalidateAllCachedTables();
      return "[" + String.join(",", spark.sql(sql).toJSON().collectAsList()) + "]";
    } catch (Throwable error) {
      return error.toString();
    }
  }
}

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.sql.*;

/** Reads every value of each query on standard input, and prints the number of rows. The argument is the fetch size. */
public class Read {
  public static void main(String[] args) throws Exception {
    int fetchSize = Integer.parseInt(args[0]);
    String url = "jdbc:postgresql://%s:%s/%s?sslmode=disable"
        .formatted(System.getenv("PGHOST"), System.getenv("PGPORT"), System.getenv("PGDATABASE"));
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    try (Connection connection = DriverManager.getConnection(url, System.getenv("PGUSER"), System.getenv("PGPASSWORD"))) {
      connection.setAutoCommit(fetchSize == 0);
      for (String line; (line = input.readLine()) != null; ) {
        int count = 0;
        try (ResultSet rows = run(connection, line, fetchSize)) {
          for (int columns = rows.getMetaData().getColumnCount(); rows.next(); count++) {
            for (int i = 1; i <= columns; i++) rows.getObject(i);
          }
        }
        if (fetchSize > 0) connection.commit();
        System.out.println(count);
      }
    }
  }

  static ResultSet run(Connection connection, String line, int fetchSize) throws SQLException {
    if (line.equals("getTables")) return connection.getMetaData().getTables(null, "public", "weblogs", null);
    if (line.equals("getColumns")) return connection.getMetaData().getColumns(null, "public", "weblogs", "%");
    PreparedStatement statement = connection.prepareStatement(line);
    statement.setFetchSize(fetchSize);
    statement.closeOnCompletion();
    return statement.executeQuery();
  }
}

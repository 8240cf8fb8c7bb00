import pytest

from samewise.connectors.secrets import without_secrets


@pytest.mark.parametrize(
    ("given", "written"),
    [
        ("postgresql://ann:p@s/s#w:d@db:5432/shop#public.t", "postgresql://ann@db:5432/shop#public.t"),
        ("postgresql://ann:a?b=c@db/shop", "postgresql://ann@db/shop"),
        ("postgresql://ann:a;b@c@db/shop", "postgresql://ann@db/shop"),
        ("postgresql://ann:a/b?c=d@db/shop", "postgresql://ann@db/shop"),
        ("postgresql://ann:pw@db/shop?application_name=a@b", "postgresql://ann@db/shop?application_name=a@b"),
        (
            "postgresql://db:5432/shop?user=ann@corp&password=a@b#t",
            "postgresql://db:5432/shop?user=ann@corp#t",
        ),
        ("postgresql://db/shop?password=a#b&sslmode=require", "postgresql://db/shop?sslmode=require"),
        ("mssql+pyodbc:///?odbc_connect=UID=ann;PWD=pw;Server=db#t", "mssql+pyodbc:///#t"),
        ("s3://id:a/b+c@bucket/t?X-Amz-Signature=abc", "s3://id@bucket/t"),
        (
            "--spark-master=sc://host:443/;token=abc;use_ssl=true",
            "--spark-master=sc://host:443/;use_ssl=true",
        ),
        ("reports/a:b@c.csv?token=1", "reports/a:b@c.csv?token=1"),
    ],
)
def test_a_location_is_written_without_its_secrets(given, written):
    assert without_secrets(given) == written
